task: odd-one-out
map: {images: pictures}
session: {subset: 12}
