"""The names of the topics that each object has for itself."""

from push_core.scene.schema import Scene


def of_object(scene: Scene, name: str, topic: str) -> str:
    """`topic` itself if the scene has one object, and else the one of the object `name`.

    `object_pose` becomes `objects/lid/object_pose`, and `ground_truth/object_pose` becomes
    `ground_truth/objects/lid/object_pose`.
    """
    if len(scene.prisms) == 1:
        return topic
    folder, slash, leaf = topic.rpartition("/")
    return f"{folder}{slash}objects/{name}/{leaf}"
