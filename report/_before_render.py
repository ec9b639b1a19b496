from rag.site import build

build.before_render()
