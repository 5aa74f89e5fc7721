"""The results folder, on a disk or in a bucket, and the records in it. docs/architecture.md describes them."""
