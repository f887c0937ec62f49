"""The one way in which Maxim reads a user's file, and writes, locks and versions its own."""
