"""Every setting of a trial: its type, its preset values, and how typed input becomes one."""
