"""What happens to words after the model, by language: words in, words out. Nothing here knows audio or a model."""
