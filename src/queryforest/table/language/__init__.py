"""Pretrained text models: their files, running them, and keeping the vectors that they give."""
