"""What there is to see: shapes, materials, lights and cameras, checked as they are made."""
