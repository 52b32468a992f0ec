"""The peers that join on one GPU."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from peer import Input, Method, Order, Peer


def torch_methods(data: Input) -> Iterator[Method]:
    """PyTorch has no join, so these sort the left keys and search them."""
    import torch

    torch.cuda.set_device(data.device)
    left_key, left_payload, right_key, right_payload = (
        torch.tensor(column.to_numpy()).cuda()
        for name in ("left", "right")
        for column in data.tables[name].columns
    )
    unique = len(torch.unique(left_key)) == len(left_key)

    def join(sort_right: bool) -> list[Any]:
        keys, order = torch.sort(left_key)
        probes, probe_order = torch.sort(right_key) if sort_right else (right_key, None)
        first = torch.searchsorted(keys, probes)
        if unique:
            rows = torch.nonzero(keys[first.clamp_(max=len(keys) - 1)] == probes).squeeze(1)
            partners = first[rows]
        else:
            counts = torch.searchsorted(keys, probes, right=True) - first
            rows = torch.repeat_interleave(counts)
            shift = first - (torch.cumsum(counts, 0) - counts)
            partners = shift[rows] + torch.arange(len(rows), device=rows.device)
        right_rows = rows if probe_order is None else probe_order[rows]
        answer = [probes[rows], left_payload[order[partners]], right_payload[right_rows]]
        torch.cuda.synchronize()
        return answer

    told = ", told that left keys are unique" if unique else ""
    for name, sort_right in (("left side", False), ("both sides", True)):
        yield Method(
            f"sort of {name} and searchsorted{told}",
            partial(join, sort_right),
            lambda answer: [pa.table([c.cpu().numpy() for c in answer], ["key", "payload_x", "payload_y"])],
        )


def cudf_methods(data: Input) -> Iterator[Method]:
    import cupy
    import rmm

    cupy.cuda.Device(data.device).use()
    rmm.reinitialize(pool_allocator=True, devices=data.device)
    import cudf

    frames = {name: cudf.DataFrame.from_arrow(table) for name, table in data.tables.items()}

    def join(order: Order) -> Any:
        first, second = (frames[name] for name in order.names)
        merged = first.merge(second, left_on=order.keys[0], right_on=order.keys[1], how=order.how, sort=False)
        cupy.cuda.runtime.deviceSynchronize()
        return merged

    for order in data.orders():
        name = "{}.merge({})".format(*order.names)
        yield Method(name, partial(join, order), lambda merged: [merged.to_arrow(preserve_index=False)])


PEERS = {
    "torch": Peer("torch", "gpu", torch_methods, {"caching allocator": {}}, integers_only=True),
    "cudf": Peer("cudf", "gpu", cudf_methods, {"RMM pool": {}}),
}
