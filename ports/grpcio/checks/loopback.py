"""A server and a client in one process: a call returns its answer, and an unknown method its error."""

from concurrent.futures import ThreadPoolExecutor

import grpc

methods = {"Reverse": grpc.unary_unary_rpc_method_handler(lambda request, _: request[::-1])}
server = grpc.server(ThreadPoolExecutor(2), [grpc.method_handlers_generic_handler("Check", methods)])
port = server.add_insecure_port("127.0.0.1:0")
server.start()

message = bytes(range(256)) * 1000
with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
    assert channel.unary_unary("/Check/Reverse")(message, timeout=120) == message[::-1]
    error = channel.unary_unary("/Check/Missing").future(b"", timeout=120).exception()
    assert error.code() == grpc.StatusCode.UNIMPLEMENTED, error
server.stop(None)
