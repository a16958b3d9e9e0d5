"""Trains a vision transformer, and logs a block's weights to TensorBoard every three steps."""

import tempfile
from typing import Any

import lightning
from lightning.pytorch.loggers import TensorBoardLogger
from lightning_parts import Classifier, decoded, tuned
from step_timer import parse_arguments

args = parse_arguments(has_tiny_size=True)


class Histograms(lightning.Callback):
    def on_train_batch_end(self, trainer: Any, module: Any, *_: Any) -> None:
        if trainer.global_step % (60 if args.fixed else 3) == 0:
            writer, step = trainer.logger.experiment, trainer.global_step
            for name, weights in module.model.blocks[-1].named_parameters():
                writer.add_histogram(name, weights.float(), step)  # fault


with tempfile.TemporaryDirectory() as folder:
    logger = TensorBoardLogger(folder)
    trainer = lightning.Trainer(**tuned(args), logger=logger, callbacks=[Histograms()])
    trainer.fit(Classifier(args), decoded(args))
