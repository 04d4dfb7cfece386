"""`Vec3`, `Ray`, `Sphere` and `Hit`, and the arithmetic that they share with the kernel."""
