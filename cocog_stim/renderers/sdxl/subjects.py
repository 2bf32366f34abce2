"""Everyday things, from whose names SDXL draws a pool where a study has no pictures."""

_NAMES = """
    dog cat horse elephant parrot goldfish frog butterfly spider snake owl crab sheep whale bee lion
    banana strawberry carrot pizza cake sandwich cheese steak lemon pumpkin pretzel salad lollipop
    mushroom coconut doughnut rose cactus fern tree sunflower leaf pinecone seashell rock snowman
    campfire waterfall cloud volcano sandcastle haystack hammer saw wrench knife shovel drill ladder
    chain rope nail sword cannon shield helmet key padlock car bicycle train sailboat tractor
    helicopter bus skateboard wheel rocket chair sofa bed table lamp wardrobe bathtub carpet pillow
    door fence window candle mirror shirt dress boot hat glove scarf necklace ring handbag crown
    laptop telephone camera television clock toaster microscope robot guitar trumpet drum piano
    football balloon kite doll book map newspaper pencil teapot bottle bowl basket barrel syringe
    toothbrush hand child skeleton
"""
SUBJECTS = tuple(_NAMES.split())


def prompt_for(subject: str) -> str:
    return f"a photo of one {subject}"
