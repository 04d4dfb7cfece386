import sys

import crt

path, threads = sys.argv[1], int(sys.argv[2])
spheres = [
    crt.Sphere((-0.5, 0.2, 0), 0.5, crt.Diffuse(crt.linear((0.8, 0.3, 0.3)))),
    crt.Sphere((0.6, -0.1, -0.5), 0.7, crt.Diffuse(crt.linear((0.3, 0.8, 0.3)))),
]
scene = crt.Scene(spheres, sky=1, threads=threads)
camera = crt.Camera((0, 0, 4), (0, 0, 0), fov=40)
crt.render(scene, camera, width=64, height=64, samples=16, bounces=3, threads=threads).save(path)
