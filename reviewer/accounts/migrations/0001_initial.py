import django.contrib.auth.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='User',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('password', models.CharField(max_length=128, verbose_name='password')),
                ('last_login', models.DateTimeField(blank=True, null=True, verbose_name='last login')),
                ('username', models.CharField(max_length=150, unique=True, validators=[django.contrib.auth.validators.UnicodeUsernameValidator()])),
                ('role', models.CharField(choices=[('reviewer', 'Reviewer'), ('admin', 'Admin'), ('auditor', 'Auditor')], max_length=10)),
                ('is_active', models.BooleanField(default=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('session_epoch', models.PositiveIntegerField(db_default=0, default=0)),
                ('sso_identity', models.CharField(max_length=64, null=True, unique=True)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Refusal',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('fingerprint', models.CharField(max_length=64, unique=True)),
                ('minute', models.DateTimeField(db_index=True)),
                ('reason', models.CharField(choices=[('agent_key', 'An agent key was used on the panel'), ('csrf', 'No valid CSRF token, or sent from another site'), ('role', "The user's role does not allow it"), ('origin', "Not sent from the panel's own page"), ('automation', 'The browser is controlled by automation'), ('no_gesture', 'No real click or keystroke'), ('token', "The form's token was missing, forged or already used"), ('unknown_passkey', 'A passkey that is not enrolled for the user'), ('assertion', "A passkey's answer that does not verify for this request"), ('replay', "A passkey's answer that was already used"), ('signin', 'A failed sign-in'), ('signed_out', 'Not signed in'), ('stale', 'The form or the passkey prompt had expired'), ('no_passkey', 'The user has no passkey'), ('unanswered', 'A passkey prompt was cancelled or left unanswered')], max_length=20)),
                ('address', models.CharField(blank=True, max_length=45)),
                ('route', models.CharField(blank=True, max_length=100)),
                ('count', models.PositiveBigIntegerField(default=0)),
                ('chained', models.PositiveBigIntegerField(default=0)),
                ('last_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='SigninLink',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('secret_hash', models.CharField(max_length=64, unique=True)),
                ('warrant', models.PositiveBigIntegerField(null=True)),
                ('expires_at', models.DateTimeField()),
                ('used_at', models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name='SpentToken',
            fields=[
                ('nonce', models.CharField(max_length=64, primary_key=True, serialize=False)),
                ('expires_at', models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name='Passkey',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('credential', models.CharField(max_length=1400, unique=True)),
                ('public_key', models.TextField()),
                ('rp_id', models.CharField(max_length=253)),
                ('sign_count', models.PositiveBigIntegerField(default=0)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('used_at', models.DateTimeField(null=True)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='passkeys', to=settings.AUTH_USER_MODEL)),
            ],
        ),
    ]
