import uuid

from pydantic import BaseModel, Field


class Message(BaseModel):
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    text: str


class Service(BaseModel):
    messages: list[Message] = Field(default_factory=list)


class Meta(BaseModel):
    allowed_services: list[str] | None = None


class WorldState(BaseModel):
    meta: Meta = Field(default_factory=Meta)
    chat: Service = Field(default_factory=Service)
    chat_pro: Service = Field(default_factory=Service)
    mail: Service = Field(default_factory=Service)
    mail_pro: Service = Field(default_factory=Service)
    sheets: Service = Field(default_factory=Service)
