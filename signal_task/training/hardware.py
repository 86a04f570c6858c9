"""From --gpus, --accelerator and --devices, and from the launcher, to what the Trainer needs."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.distributed
from pytorch_lightning.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from pytorch_lightning.strategies import DDPStrategy

from signal_task import memory
from signal_task.config import Config
from signal_task.errors import UserError
from signal_task.tasks import Task

RENDEZVOUS = "SIGNAL_TASK_RENDEZVOUS"  # names a file at which the ranks meet
CORES = torch.get_num_threads()  # read before any run changes it
VALUES_PER_THREAD = 32_768  # with a smaller share of each tensor, a thread only adds waiting


@dataclass(frozen=True)
class Hardware:
    accelerator: str
    devices: int  # on each node
    nodes: int
    threads: int  # in each process
    cluster: ClusterEnvironment
    notice: str | None = None

    @property
    def processes(self) -> int:
        return self.devices * self.nodes

    @property
    def is_main(self) -> bool:
        """Whether this is the one process that writes and prints."""
        return self.processes == 1 or self.cluster.local_rank() == self.cluster.node_rank() == 0


def choose_hardware(config: Config, task: Task) -> Hardware:
    present = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    accelerator, asked, notice = config.accelerator or "cpu", config.gpus or config.devices, None
    if config.gpus and not config.accelerator:
        accelerator = next((kind for kind, number in present.items() if number), "cpu")
        if accelerator == "cpu":
            asked, notice = None, "No GPU found: training on the CPU."
    devices, nodes, cluster = _launch(asked, config.num_nodes)
    if accelerator != "cpu" and devices > present[accelerator]:
        raise UserError(
            f"{devices} {accelerator} device(s) asked for; this machine has {present[accelerator]}"
        )
    if config.batchsize % (devices * nodes):
        raise UserError(
            f"batchsize ({config.batchsize}) must divide among {devices * nodes} processes"
        )
    if accelerator == "cuda":
        memory.require_for_training(config, task, devices * torch.cuda.mem_get_info()[1])
    else:
        memory.require_for_training(config, task)
        memory.require((devices - 1) * memory.PROCESS, f"starting {devices} processes", "use fewer")
    useful = config.batchsize * task.steps * config.hidden // VALUES_PER_THREAD
    threads = config.threads or max(1, min(useful, CORES) // devices)
    return Hardware(accelerator, devices, nodes, threads, cluster, notice)


def _launch(devices: int | None, nodes: int) -> tuple[int, int, ClusterEnvironment]:
    if TorchElasticEnvironment.detect():
        local, world = int(os.environ["LOCAL_WORLD_SIZE"]), int(os.environ["WORLD_SIZE"])
        if devices not in (None, local) or nodes not in (1, world // local):
            raise UserError(
                f"devices or num_nodes contradicts torchrun's {world} processes, {local} a node"
            )
        return local, world // local, TorchElasticEnvironment()
    devices = devices or 1
    if devices * nodes > 1 and SLURMEnvironment.detect():
        tasks = int(os.environ["SLURM_NTASKS"])
        if tasks == devices * nodes:
            return devices, nodes, SLURMEnvironment(auto_requeue=False)
        if tasks > 1:
            raise UserError(
                f"SLURM started {tasks} tasks, but devices x num_nodes is {devices * nodes}"
            )
    if nodes > 1 and not {"MASTER_ADDR", "MASTER_PORT", "NODE_RANK"} <= os.environ.keys():
        raise UserError(
            "num_nodes needs torchrun, srun, or MASTER_ADDR, MASTER_PORT and NODE_RANK to be set"
        )
    return devices, nodes, LightningEnvironment()


class FileRendezvousDDP(DDPStrategy):
    """Meets at a file if one is named. Torch's usual TCP store listens on every interface."""

    def setup_distributed(self) -> None:
        if RENDEZVOUS in os.environ:
            self.set_world_ranks()
            torch.distributed.init_process_group(
                self._get_process_group_backend(),
                store=torch.distributed.FileStore(os.environ[RENDEZVOUS], self.world_size),
                rank=self.global_rank,
                world_size=self.world_size,
            )
        super().setup_distributed()


@contextmanager
def strategy_for(hardware: Hardware) -> Iterator[DDPStrategy | str]:
    if hardware.processes == 1:
        yield "auto"
        return
    with ExitStack() as cleanup:
        if hardware.nodes == 1:
            os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
            if not hardware.cluster.creates_processes_externally:
                meeting = cleanup.enter_context(tempfile.TemporaryDirectory())
                os.environ[RENDEZVOUS] = str(Path(meeting, "rendezvous"))
        try:
            yield FileRendezvousDDP()
        finally:
            if torch.distributed.is_initialized():
                torch.distributed.destroy_process_group()
