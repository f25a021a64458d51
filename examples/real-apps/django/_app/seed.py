"""Creates the tables, an administrator, and a member of staff who may only view."""

import os

from django.contrib.auth.models import Permission, User
from django.core.management import call_command

call_command("migrate", verbosity=0)
password = os.environ["APP_PASSWORD"]
User.objects.create_superuser("admin", password=password)
viewer = User.objects.create_user("viewer", password=password, is_staff=True)
viewer.user_permissions.set(Permission.objects.filter(codename__in=["view_user", "view_group"]))
User.objects.create_user("customer")
