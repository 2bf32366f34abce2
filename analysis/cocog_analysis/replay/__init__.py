"""What adaptive selection would have saved on people who were recorded."""
