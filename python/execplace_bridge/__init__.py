"""The Python side of execplace/python. It runs only inside Node.js, and programs do not import it."""
