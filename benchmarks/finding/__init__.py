"""How often the right context reaches the model, and what finding it costs."""
