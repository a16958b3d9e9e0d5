#include "recording/import/python_paths.hpp"

#include <algorithm>
#include <string>

#include "support/text.hpp"

namespace gpuwhy::recording {
namespace {

/// With the two common packages that are single files.
constexpr std::string_view standard_modules =
    " abc argparse ast asyncio base64 bdb bisect bz2 cProfile calendar cmd code codecs codeop "
    "collections colorsys compileall concurrent configparser contextlib contextvars copy copyreg "
    "csv ctypes dataclasses datetime decimal difflib dis distutils doctest email encodings enum "
    "filecmp fileinput fnmatch fractions ftplib functools genericpath getopt getpass gettext glob"
    " graphlib gzip hashlib heapq hmac html http imp importlib inspect io ipaddress json keyword "
    "linecache locale logging lzma mimetypes modulefinder multiprocessing netrc ntpath numbers "
    "opcode operator optparse os pathlib pdb pickle pickletools pkgutil platform plistlib "
    "posixpath pprint pstats pty py_compile pydoc queue quopri random re reprlib rlcompleter "
    "runpy sched secrets selectors shelve shlex shutil signal site six smtplib socket "
    "socketserver sqlite3 sre_compile sre_constants sre_parse ssl stat statistics string "
    "stringprep struct subprocess symtable sysconfig tarfile tempfile textwrap threading timeit "
    "tkinter token tokenize tomllib trace traceback tracemalloc tty types typing "
    "typing_extensions unittest urllib uuid warnings wave weakref webbrowser xml zipapp zipfile "
    "zipimport zoneinfo ";

constexpr std::string_view common_packages =
    " IPython PIL absl accelerate aiohttp albumentations anyio apex attr bitsandbytes boto3 "
    "botocore click cloudpickle comm composer cupy cv2 datasets debugpy deepspeed diffusers dill "
    "einops fastapi filelock flash_attn flashinfer fsspec functorch google grpc h5py horovod "
    "huggingface_hub hydra ipykernel jax jinja2 kornia librosa lightning lightning_fabric "
    "lightning_utilities matplotlib mlflow mpmath networkx numba numpy nvidia omegaconf packaging"
    " pandas peft pluggy psutil pyarrow pydantic pytest pytorch_lightning ray requests rich "
    "safetensors scipy sentry_sdk sklearn soundfile starlette sympy tensorboard tensordict timm "
    "tokenizers torch torch_geometric torchao torchaudio torchdata torchmetrics torchrec "
    "torchvision tornado tqdm traitlets transformer_engine transformers triton trl urllib3 "
    "uvicorn vllm wandb webdataset xformers yaml zmq ";

}  // namespace

bool is_users_python_file(std::string_view path) {
  if (path.starts_with('<')) return path == "<stdin>" || path.starts_with("<ipython-input");
  std::string plain{path};
  std::replace(plain.begin(), plain.end(), '\\', '/');
  for (const std::string_view folder : {"site-packages/", "dist-packages/", "/lib/python",
                                        "/lib64/python", "torchinductor_", "/.cache/"}) {
    if (contains(plain, folder)) return false;
  }
  if (plain.starts_with('_')) return plain.starts_with("__main__");
  const std::size_t first_end = std::min(plain.find_first_of("/."), plain.size());
  const std::string first = " " + plain.substr(0, first_end) + " ";
  // A user's datasets.py is not the package datasets.
  const bool may_be_package = contains(plain, "/");
  return !contains(standard_modules, first) &&
         !(may_be_package && contains(common_packages, first));
}

}  // namespace gpuwhy::recording
