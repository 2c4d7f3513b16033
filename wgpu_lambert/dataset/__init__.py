"""Files of pictures from model files: turntables, and datasets of many models."""
