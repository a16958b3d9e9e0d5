"""Trains a vision transformer, and validates it on 40 batches after every ten."""

import lightning
from lightning_parts import Classifier, decoded, tuned
from step_timer import parse_arguments

args = parse_arguments(has_tiny_size=True)
trainer = lightning.Trainer(
    **tuned(args),
    logger=False,
    val_check_interval=60 if args.fixed else 10,  # fault: val_check_interval
)
trainer.fit(Classifier(args), decoded(args), decoded(args, args.size(40, 2)))
