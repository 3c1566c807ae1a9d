"""Speech in a language that a model lacks: it goes to Whisper, or else is left out with a warning."""
