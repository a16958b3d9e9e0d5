import asyncio
import random
from concurrent.futures import ThreadPoolExecutor

import fake_gpu

pool = ThreadPoolExecutor(1)


async def serve():
    for _ in range(60):
        await asyncio.sleep(random.uniform(0.01, 0.09))
        await asyncio.get_running_loop().run_in_executor(pool, fake_gpu.step)


asyncio.run(serve())
