"""The learning that both systems share. Nothing here knows of pictures or of estimators."""
