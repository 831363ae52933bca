"""Images, with their frames and metadata."""

import tifffile
from PIL import Image, PngImagePlugin


class Picture:
    def things(self, random):
        shape = (*random.pick((), (), (3,)), 5, 6, *random.pick((), (3,), (4,)))
        return {"pixels": random.array("u1", shape=shape) * 30, "prompt": "a cat", "orientation": 1}

    def save(self, folder, things, random):
        pixels = things["pixels"]
        frames = list(map(Image.fromarray, pixels if pixels.shape[0] == 3 else [pixels]))
        exif, texts = Image.Exif(), PngImagePlugin.PngInfo()
        if things["orientation"] != 1 or random.flag():
            exif[0x112] = things["orientation"]
        texts.add_text("prompt", things["prompt"], zip=random.flag())
        texts.add_text("Software", random.pick("one", "another"))
        more = {"save_all": True, "append_images": frames[1:]} if frames[1:] else {}
        level = random.pick(0, 9)
        frames[0].save(folder / "x.png", exif=exif, pnginfo=texts, compress_level=level, **more)
        return folder / "x.png"


class LosslessPicture:
    def things(self, random):
        return {"pixels": random.array("u1", shape=(5, 7, *random.pick((), (3,), (4,)))) * 30}

    def save(self, folder, things, random):
        path = folder / random.pick("x.png", "x.bmp", "x.tif")
        options = (
            {"compression": random.pick(None, "tiff_lzw", "packbits")}
            if path.suffix == ".tif"
            else {}
        )
        Image.fromarray(things["pixels"]).save(path, **options)
        return path


class Jpeg:
    def things(self, random):
        return {
            "picture": 10,
            "second picture": 20,
            "second side": random.pick(8, 16),
            "orientation": 1,
        }

    def save(self, folder, things, random):
        sides = 16, things["second side"]
        greys = things["picture"], things["second picture"]
        first, second = (Image.new("L", (side, side), 5 * grey) for side, grey in zip(sides, greys))
        exif = Image.Exif()
        exif[0x112] = things["orientation"]
        options = {"save_all": True, "append_images": [second], "optimize": random.flag()}
        first.save(folder / "x.jpg", "MPO", exif=exif, **options)
        return folder / "x.jpg"


class Tiff:
    def things(self, random):
        dtypes = "u1", "i1", "u2", "i2", "u4", "i8", "f2", "f4", "f8", "c8"
        shape = random.pick(
            (5, 6), (3, 5, 6), (4, 5, 6), (5, 6, 3), (5, 6, 4), (5, 6, 5), (2, 3, 5, 6)
        )
        things = {"pixels": random.array(*dtypes, shape=shape), "unit": "metre"}
        if random.flag():
            things["second series"] = random.array("u1", shape=(2, 9))
        return things

    def save(self, folder, things, random):
        pixels = things["pixels"]
        ways = [{"photometric": "minisblack"}]
        if pixels.ndim > 2:
            for planes, axis in (("contig", -1), ("separate", -3)):
                kind = "rgb" if pixels.shape[axis] in (3, 4) and random.flag() else "minisblack"
                ways.append({"photometric": kind, "planarconfig": planes})
        options = {
            "compression": random.pick(None, "zlib", "lzw", "zstd"),
            "tile": random.pick(None, (16, 16)),
            "rowsperstrip": random.pick(None, 2),
        }
        path = folder / random.pick("x.tif", "x.TIFF")
        with tifffile.TiffWriter(
            path, bigtiff=random.flag(), byteorder=random.pick("<", ">")
        ) as tiff:
            tiff.write(pixels, metadata={"unit": things["unit"]}, **random.pick(*ways), **options)
            if "second series" in things:
                tiff.write(things["second series"], **options)
        return path
