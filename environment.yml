# For macOS, Windows, ARM and newer Pythons, where pip would have to compile PyBullet.
# From the checkout: conda env create -f environment.yml && conda activate brakelab
name: brakelab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pybullet
  - numpy>=2
  - pip
  - pip:
      - .
