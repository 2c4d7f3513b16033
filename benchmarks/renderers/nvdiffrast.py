"""nvdiffrast's CUDA rasteriser, in batches, with one sample a pixel and the results left on the GPU."""

import nvdiffrast.torch as dr
import torch

from ..work import TO_LIGHT
from . import need_cuda

VIEWS_A_BATCH = 64


def on_gpu(array, dtype=torch.float32):
    return torch.as_tensor(array, dtype=dtype, device="cuda")


class Drawer:
    def __init__(self, work):
        need_cuda()
        self.work, self.context, self.device = work, dr.RasterizeCudaContext(), torch.cuda.get_device_name()
        mesh = work.mesh()
        self.vertices = torch.nn.functional.pad(on_gpu(mesh.vertices), (0, 1), value=1.0)
        self.faces, self.normals = on_gpu(mesh.faces.astype("int32"), torch.int32), on_gpu(mesh.normals)
        self.to_light = on_gpu(TO_LIGHT)

    def draw(self, cameras):
        positions = (self.vertices @ cameras.mT).contiguous()
        hits, _ = dr.rasterize(self.context, positions, self.faces, self.work.size[::-1], grad_db=False)
        normals, _ = dr.interpolate(self.normals, hits, self.faces)
        facing = (normals * self.to_light).sum(-1) / normals.norm(dim=-1).clamp(min=1e-9)
        grey, alpha = (25 + 230 * facing.clamp(min=0)).byte(), 255 * (hits[..., 3] > 0).byte()
        return torch.stack([grey, grey, grey, alpha], -1), hits[..., 2]

    def prepare(self, count):
        cameras = on_gpu(self.work.clip_from_world(self.work.poses(count)))

        def run():
            for batch in cameras.split(VIEWS_A_BATCH):
                color, _depth = self.draw(batch)
            return color[-1].cpu().numpy()[::-1]

        return run
