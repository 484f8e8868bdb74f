"""Makes the configured outputs. Each is imported only if wanted: some need an extra, or much memory."""

from lagwatch.runtime.outputs.base import Context, Output
from lagwatch.runtime.outputs.health import Trouble


def build_outputs(context: Context) -> list[Output]:
    settings = context.config.outputs
    outputs: list[Output] = []
    troubles: list[Trouble] = []
    if settings.mqtt:
        from lagwatch.runtime.outputs.mqtt.output import MqttOutput

        outputs.append(mqtt := MqttOutput(settings.mqtt, context))
        troubles.append(mqtt.trouble)
    if settings.writeback:
        from lagwatch.runtime.outputs.writeback.output import WritebackOutput

        outputs.append(writeback := WritebackOutput(settings.writeback, context))
        troubles.append(writeback.trouble)
    if settings.server:
        from lagwatch.runtime.outputs.server.output import ServerOutput

        outputs.append(ServerOutput(settings.server, context))
    if settings.metrics:
        from lagwatch.runtime.outputs.metrics import MetricsOutput

        outputs.append(MetricsOutput(settings.metrics, context, troubles))
    if settings.page:
        from lagwatch.runtime.outputs.page.output import PageOutput

        outputs.append(PageOutput(settings.page, context, troubles))
    return outputs
