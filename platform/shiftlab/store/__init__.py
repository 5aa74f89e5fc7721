"""The results folder, on a disk or in a bucket, and the records in it. docs/formats.md describes them."""
