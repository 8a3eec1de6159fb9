"""The API for models, validations and automation."""

from typing import Annotated

from fastapi import Body, UploadFile

from parcelscope.evaluation.validation.record import Validation
from parcelscope.station.automation import approval
from parcelscope.station.runtime import activation, models
from parcelscope.station.web.access import Caller, Here, router

admins = router("admin", prefix="/api", tags=["models and automation"])
uploads = router("admin", max_body=20_000_000, prefix="/api", tags=["models and automation"])
ROUTERS = (admins, uploads)


@admins.get("/models")
def list_models(station: Here) -> list[models.Listed]:
    """Models are added with `parcelscope model add`."""
    with station.database.read() as db:
        return models.list_models(db)


@admins.post("/models/{id}/activation", status_code=204)
def activate_model(station: Here, admin: Caller, id: str) -> None:
    """The reply comes once it is loaded. Until then the old model inspects. A change turns automation off."""
    activation.activate(station, admin.name, id)


@admins.post("/models/rollback", status_code=204)
def roll_back_model(station: Here, admin: Caller) -> None:
    activation.roll_back(station, admin.name)


@uploads.post("/validations", status_code=201)
def submit_validation(station: Here, admin: Caller, record: UploadFile) -> Validation:
    """`record` is the validation.json of the model, calibration and policy in force."""
    return approval.submit(station, admin.name, record.file.read(), record.filename or "The file")


@admins.get("/automation")
def get_automation(station: Here) -> approval.Status:
    with station.database.read() as db:
        return approval.status(db)


@admins.put("/automation")
def turn_on_automation(
    station: Here, admin: Caller, actions: Annotated[list[approval.Automatic], Body(embed=True)]
) -> approval.Status:
    """409, with the obstacles, unless a validation stands and the policy has an approver and a random sample."""
    with station.database.write() as db:
        approval.turn_on(db, admin, actions)
        return approval.status(db)


@admins.post("/automation/approval")
def approve_automation(
    station: Here, admin: Caller, actions: Annotated[list[approval.Automatic], Body(embed=True)]
) -> approval.Status:
    """Turn automation on, and become the policy's approver if it names none."""
    with station.database.write() as db:
        approval.approve(db, admin, actions)
        return approval.status(db)


@admins.delete("/automation", status_code=204)
def turn_off_automation(station: Here, admin: Caller) -> None:
    with station.database.write() as db:
        approval.turn_off(db, admin.name)
