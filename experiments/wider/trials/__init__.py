"""A trial runs one group of rules on one set, in a worker, and returns plain JSON values.

Its cache entry follows its module's imports. So import the narrowest module that will do: `import whichk`
ties a trial to every file of the library.
"""
