from .catalogue import describe_plugin as describe_plugin
from .catalogue import list_plugins as list_plugins
from .datasets import import_dataset as import_dataset
from .datasets import load_dataset as load_dataset
from .datasets import load_photos as load_photos
from .discovery import Registry as Registry
from .models import fit as fit
from .models import load_model as load_model
