"""Other libraries on Shiftlab's envs, with the same networks, batch sizes and update ratios."""
