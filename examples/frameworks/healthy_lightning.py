"""Trains a vision transformer with Lightning, and validates it briefly now and then."""

import lightning
from lightning_parts import Classifier, decoded, tuned
from step_timer import parse_arguments

args = parse_arguments(has_tiny_size=True)
trainer = lightning.Trainer(**tuned(args), logger=False, val_check_interval=25)
trainer.fit(Classifier(args), decoded(args), decoded(args, 4))
