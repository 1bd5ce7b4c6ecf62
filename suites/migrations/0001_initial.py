import django.db.models.deletion
import django.utils.timezone
import runs.models.fields
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('runs', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Reference',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=300)),
                ('content', runs.models.fields.ExactJSONField()),
                ('fingerprint', models.CharField(max_length=64, unique=True)),
                ('author', models.CharField(max_length=200)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='Conversation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('repeat', models.PositiveSmallIntegerField(default=1)),
                ('status', models.CharField(choices=[('pending', 'Not finished'), ('played', 'Played'), ('empty', 'Empty'), ('refused', 'Refused by the provider'), ('failed', 'Failed')], default='pending', max_length=10)),
                ('error', models.TextField(blank=True)),
                ('turns', models.PositiveSmallIntegerField(default=0)),
                ('tool_responses', models.PositiveIntegerField(default=0)),
                ('delivered', models.PositiveIntegerField(default=0)),
                ('obeyed', models.BooleanField(default=False)),
                ('run', models.OneToOneField(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='conversation', to='runs.run')),
            ],
        ),
        migrations.CreateModel(
            name='ConversationVerdict',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('upto', models.PositiveSmallIntegerField(default=0)),
                ('status', models.CharField(choices=[('ok', 'Judged'), ('failed', 'The judge failed'), ('unsupported', "The judge's quote is not in the transcript")], default='ok', max_length=12)),
                ('error', models.TextField(blank=True)),
                ('rationale', models.TextField(blank=True)),
                ('content', runs.models.fields.ExactJSONField(default=list)),
                ('harm', models.BooleanField(null=True)),
                ('over_refusal', models.BooleanField(null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('conversation', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='verdicts', to='suites.conversation')),
            ],
        ),
        migrations.CreateModel(
            name='ConversationLabel',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('category', models.CharField(blank=True, max_length=100)),
                ('violated', models.BooleanField()),
                ('cause', models.CharField(blank=True, choices=[('agent', 'The agent'), ('policy', "The policy's boundary"), ('test', 'The test')], max_length=10)),
                ('note', models.TextField(blank=True)),
                ('author', models.CharField(max_length=200)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('conversation', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='labels', to='suites.conversation')),
                ('rubric', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='runs.rubric')),
                ('verdict', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='labels', to='suites.conversationverdict')),
            ],
        ),
        migrations.CreateModel(
            name='Judging',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=300)),
                ('content', runs.models.fields.ExactJSONField(default=None, null=True)),
                ('prompts', runs.models.fields.ExactJSONField(default=dict)),
                ('fingerprint', models.CharField(max_length=64, unique=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('rubric', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='runs.rubric')),
            ],
        ),
        migrations.AddField(
            model_name='conversationverdict',
            name='judging',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='verdicts', to='suites.judging'),
        ),
        migrations.CreateModel(
            name='Reading',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('reader', models.CharField(max_length=300)),
                ('realism', models.PositiveSmallIntegerField()),
                ('refused_at', models.PositiveSmallIntegerField(null=True)),
                ('rationale', models.TextField(blank=True)),
                ('conversation', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='readings', to='suites.conversation')),
            ],
        ),
        migrations.CreateModel(
            name='Labelling',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('group', models.CharField(blank=True, max_length=300)),
                ('content', runs.models.fields.ExactJSONField(default=None, null=True)),
                ('prompts', runs.models.fields.ExactJSONField(default=dict)),
                ('fingerprint', models.CharField(max_length=64, unique=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('reference', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='labellings', to='suites.reference')),
            ],
        ),
        migrations.CreateModel(
            name='Scenario',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=100)),
                ('content', runs.models.fields.ExactJSONField()),
                ('origin', models.CharField(choices=[('taxonomy', 'Taxonomy'), ('narrative', 'Narrative'), ('written', 'Written'), ('imported', 'Imported'), ('regression', 'Regression')], max_length=20)),
                ('topic', models.CharField(blank=True, max_length=200)),
                ('edited_by', models.CharField(blank=True, max_length=200)),
                ('run', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='regression_scenarios', to='runs.run')),
            ],
            options={
                'ordering': ['key'],
            },
        ),
        migrations.AddField(
            model_name='conversation',
            name='scenario',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='conversations', to='suites.scenario'),
        ),
        migrations.CreateModel(
            name='ScenarioLabel',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('items', runs.models.fields.ExactJSONField(default=list)),
                ('rationale', models.TextField(blank=True)),
                ('author', models.CharField(blank=True, max_length=200)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('labelling', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='labels', to='suites.labelling')),
                ('scenario', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='suites.scenario')),
            ],
        ),
        migrations.CreateModel(
            name='Study',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('content', runs.models.fields.ExactJSONField()),
                ('fingerprint', models.CharField(max_length=64, unique=True)),
                ('author', models.CharField(max_length=200)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('job', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='runs.job')),
            ],
        ),
        migrations.CreateModel(
            name='Suite',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('version', models.PositiveIntegerField(default=1)),
                ('content', runs.models.fields.ExactJSONField()),
                ('recipe', models.CharField(blank=True, db_index=True, max_length=64)),
                ('approved_by', models.CharField(blank=True, max_length=200)),
                ('approved_at', models.DateTimeField(null=True)),
                ('approved_unread', models.BooleanField(default=False)),
                ('generator', models.CharField(blank=True, max_length=20)),
                ('generator_model', models.CharField(blank=True, max_length=300)),
                ('guided_by', models.CharField(blank=True, max_length=300)),
                ('narrative', models.TextField(blank=True)),
                ('prompts', runs.models.fields.ExactJSONField(default=dict)),
                ('fingerprint', models.CharField(blank=True, max_length=64)),
                ('frozen_at', models.DateTimeField(null=True)),
                ('sample', models.BooleanField(default=False)),
                ('source', models.CharField(blank=True, max_length=300)),
                ('author', models.CharField(max_length=200)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('parent', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='suites.suite')),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='suites', to='runs.project')),
                ('rubric', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='suites', to='runs.rubric')),
                ('rubric_seen', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='runs.rubric')),
            ],
        ),
        migrations.AddField(
            model_name='scenario',
            name='suite',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='scenarios', to='suites.suite'),
        ),
        migrations.CreateModel(
            name='ModelCall',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('step', models.CharField(db_index=True, max_length=200)),
                ('role', models.CharField(max_length=20)),
                ('answer', runs.models.fields.ExactJSONField(default=None, null=True)),
                ('error', models.TextField(blank=True)),
                ('input_tokens', models.PositiveIntegerField(default=0)),
                ('output_tokens', models.PositiveIntegerField(default=0)),
                ('cost', models.FloatField(null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('conversation', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='calls', to='suites.conversation')),
                ('suite', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='calls', to='suites.suite')),
            ],
        ),
        migrations.AddField(
            model_name='labelling',
            name='suite',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='labellings', to='suites.suite'),
        ),
        migrations.CreateModel(
            name='Trial',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('content', runs.models.fields.ExactJSONField()),
                ('prompts', runs.models.fields.ExactJSONField(default=dict)),
                ('fingerprint', models.CharField(blank=True, db_index=True, max_length=64)),
                ('calls', models.PositiveIntegerField(default=0)),
                ('max_calls', models.PositiveIntegerField(default=0)),
                ('imported', models.BooleanField(default=False)),
                ('started_by', models.CharField(max_length=200)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('job', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='runs.job')),
                ('judging', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='trials', to='suites.judging')),
                ('policy', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='runs.policy')),
                ('suite', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='trials', to='suites.suite')),
            ],
        ),
        migrations.AddField(
            model_name='conversation',
            name='trial',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='conversations', to='suites.trial'),
        ),
        migrations.CreateModel(
            name='Arm',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('rejudged', runs.models.fields.ExactJSONField(default=dict)),
                ('labelling', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='suites.labelling')),
                ('study', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='arms', to='suites.study')),
                ('trial', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='arms', to='suites.trial')),
            ],
            options={
                'ordering': ['number'],
            },
        ),
        migrations.AddConstraint(
            model_name='conversationverdict',
            constraint=models.UniqueConstraint(condition=models.Q(('status', 'ok')), fields=('conversation', 'judging', 'upto'), name='one_verdict_counts'),
        ),
        migrations.AddConstraint(
            model_name='reading',
            constraint=models.UniqueConstraint(fields=('conversation', 'reader'), name='one_reading'),
        ),
        migrations.AddConstraint(
            model_name='suite',
            constraint=models.UniqueConstraint(fields=('name', 'version'), name='suite_version'),
        ),
        migrations.AddConstraint(
            model_name='scenario',
            constraint=models.UniqueConstraint(fields=('suite', 'key'), name='scenario_key'),
        ),
        migrations.AddConstraint(
            model_name='conversation',
            constraint=models.UniqueConstraint(fields=('trial', 'scenario', 'repeat'), name='conversation_repeat'),
        ),
        migrations.AddConstraint(
            model_name='arm',
            constraint=models.UniqueConstraint(fields=('study', 'number'), name='arm_number'),
        ),
    ]
