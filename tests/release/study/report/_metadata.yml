# The pages hide their code. The notebooks show theirs.
execute:
  echo: false
