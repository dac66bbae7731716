// Makes the suite's servers, which name no host, listen on 127.0.0.1. They read
// their port at once, which listen() with a host would not let them do.
import net from "node:net";

net.Server.prototype.listen = function (port, listening) {
  if (listening) this.once("listening", listening);
  this._listen2("127.0.0.1", port, 4);
  return this;
};
