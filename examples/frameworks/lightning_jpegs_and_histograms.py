"""Decodes JPEGs without workers, and logs weights too often. --fixed mends only the loader."""

import tempfile
from typing import Any

import lightning
import torch
from lightning.pytorch.loggers import TensorBoardLogger
from lightning_parts import Classifier, photos, tuned
from step_timer import parse_arguments

args = parse_arguments(has_tiny_size=True)
torch.set_num_threads(1)  # As in a worker. With more, collating a batch takes over a second.


class Histograms(lightning.Callback):
    def on_train_batch_end(self, trainer: Any, module: Any, *_: Any) -> None:
        if trainer.global_step % 3 == 0:
            writer, step = trainer.logger.experiment, trainer.global_step
            for name, weights in module.model.blocks[-1].named_parameters():
                writer.add_histogram(name, weights.float(), step)


with tempfile.TemporaryDirectory() as folder:
    logger = TensorBoardLogger(folder)
    trainer = lightning.Trainer(**tuned(args), logger=logger, callbacks=[Histograms()])
    trainer.fit(Classifier(args), photos(args, 6 if args.fixed else 0))  # fault: num_workers
