"""The speaker network, which this project trained. It hears the audio itself, so it serves every speech model."""
