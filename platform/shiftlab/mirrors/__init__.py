"""Views of the records in other programs: TensorBoard and W&B."""
