"""Holds what kustomize makes of this folder against Kubernetes' own schemas, and against our promises."""

import copy
import subprocess
import unittest
from pathlib import Path

import kubernetes_validate
import yaml

VERSIONS = ["1.33", "1.37"]
BUILT = subprocess.run(["kustomize", "build", Path(__file__).parent], check=True, stdout=subprocess.PIPE)
OBJECTS = {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(BUILT.stdout)}


def pod(cron_job):
    return cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"]


def sources(role, kind, key):
    volumes = pod(OBJECTS["CronJob", f"handoff-{role}"])["volumes"]
    return {volume[kind][key] for volume in volumes if kind in volume}


class Manifests(unittest.TestCase):
    def test_every_object_passes_the_strict_schemas(self):
        self.assertEqual(len(OBJECTS), 9)
        for version in VERSIONS:
            for name, each in OBJECTS.items():
                with self.subTest(version=version, name=name):
                    kubernetes_validate.validate(each, version, strict=True)

    def test_the_schemas_refuse_a_mistake(self):
        mistakes = {
            "an unknown key": lambda job: pod(job)["containers"][0].update(volumeMount=[]),
            "a wrong type": lambda job: pod(job)["securityContext"].update(runAsUser="nobody"),
            "a missing key": lambda job: job["spec"].pop("schedule"),
        }
        for name, make in mistakes.items():
            job = copy.deepcopy(OBJECTS["CronJob", "handoff-executor"])
            make(job)
            with self.subTest(name), self.assertRaises(kubernetes_validate.ValidationError):
                kubernetes_validate.validate(job, VERSIONS[-1], strict=True)

    def test_the_two_share_no_account_user_or_secret_and_only_the_runs(self):
        planner, executor = (pod(OBJECTS["CronJob", f"handoff-{role}"]) for role in ["planner", "executor"])
        self.assertNotEqual(planner["serviceAccountName"], executor["serviceAccountName"])
        self.assertNotEqual(planner["securityContext"]["runAsUser"], executor["securityContext"]["runAsUser"])
        for role in ["planner", "executor"]:
            self.assertEqual(sources(role, "secret", "secretName"), {f"handoff-{role}"})
        self.assertEqual(sources("planner", "persistentVolumeClaim", "claimName"), {"handoff-runs"})

    def test_all_that_a_pod_names_is_there(self):
        for role in ["planner", "executor"]:
            own = pod(OBJECTS["CronJob", f"handoff-{role}"])
            named = [("ServiceAccount", own["serviceAccountName"])]
            named += [("ConfigMap", name) for name in sources(role, "configMap", "name")]
            named += [
                ("PersistentVolumeClaim", name)
                for name in sources(role, "persistentVolumeClaim", "claimName")
            ]
            self.assertEqual([name for name in named if name not in OBJECTS], [])
            mounted = {mount["name"] for mount in own["containers"][0]["volumeMounts"]}
            self.assertEqual(mounted, {volume["name"] for volume in own["volumes"]})
