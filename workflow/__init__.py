"""The LED study pipeline."""
