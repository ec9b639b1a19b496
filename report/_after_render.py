from rag.site import build

build.after_render()
