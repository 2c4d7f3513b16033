"""A robot beside a mask for each link: `python robot_links.py [robot.urdf]`. Writes robot_links.png."""

import sys
from colorsys import hsv_to_rgb
from io import StringIO

import numpy as np
import yourdfpy
from PIL import Image, ImageDraw

import wgpu_lambert as wl


def small_arm():
    """Return a URDF file of a chain of links, each a dark hub and an orange beam."""
    text = '<robot name="arm">'
    chain = [("base", 0.2, 0.6), ("upper_arm", 0.45, 1.0), ("forearm", 0.35, 0.8), ("hand", 0.16, None)]
    for index, (name, length, bend) in enumerate(chain):
        width = 0.13 - 0.025 * index
        text += f"""<link name="{name}">
          <visual><origin rpy="1.5708 0 0"/><material name="dark"><color rgba=".3 .33 .4 1"/></material>
            <geometry><cylinder radius="{0.75 * width}" length="{1.4 * width}"/></geometry></visual>
          <visual><origin xyz="0 0 {length / 2}"/><material name="paint"><color rgba="1 .5 .2 1"/></material>
            <geometry><box size="{width} {width} {length}"/></geometry></visual></link>"""
        if bend is not None:
            text += f"""<joint name="joint_{index}" type="revolute"><parent link="{name}"/>
              <child link="{chain[index + 1][0]}"/><origin xyz="0 0 {length}"/><axis xyz="0 1 0"/>
              <limit lower="0" upper="{2 * bend}" effort="1" velocity="1"/></joint>"""
    return StringIO(text + "</robot>")


robot = yourdfpy.URDF.load(sys.argv[1] if len(sys.argv) > 1 else small_arm())
limits = {joint.name: joint.limit for joint in robot.actuated_joints if joint.type == "revolute"}
robot.update_cfg({name: (limit.lower + limit.upper) / 2 for name, limit in limits.items()})

scene = wl.Scene(ambient=0.5, background="#1d2330", up=(0, 0, 1))
scene.add(robot.scene)
frame = wl.render(scene, size=420, outputs=("color", "node_id"))

# A link has a node for each material, and the next link hangs below it. Each pixel gets its nearest link.
names = [name for name, link in robot.link_map.items() if link.visuals]
labels = frame.labels([scene.node(name) for name in names])
masks = {name: labels == index for index, name in enumerate(names)}

sheet = Image.new("RGB", (1040, 420), "#1d2330")
sheet.paste(frame.image())
for index, (name, mask) in enumerate(masks.items()):
    color = tuple(round(255 * part) for part in hsv_to_rgb(0.382 * index % 1, 0.6, 1))
    sheet.paste(color, (420, 0), Image.fromarray(mask))
    ImageDraw.Draw(sheet).text((845, 14 + 16 * index), f"{name}: {np.sum(mask)} px", color, font_size=13)
sheet.save("robot_links.png")
