"""The model, in plain torch. It is given sizes and knows no task."""
