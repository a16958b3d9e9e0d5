"""Trains a vision transformer on JPEGs that two workers decode."""

import lightning
from lightning_parts import Classifier, photos, tuned
from step_timer import parse_arguments

args = parse_arguments(has_tiny_size=True)
loader = photos(args, workers=10 if args.fixed else 2)  # fault: num_workers
lightning.Trainer(**tuned(args), logger=False).fit(Classifier(args, prefetches=True), loader)
