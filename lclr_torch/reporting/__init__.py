"""TensorBoard, the terminal and pictures."""
