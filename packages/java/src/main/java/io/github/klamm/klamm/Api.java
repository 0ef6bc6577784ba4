package io.github.klamm.klamm;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Map;

/** Calls to the broker's HTTP API. Each returns the JSON of the answer. */
final class Api {
  private final String httpUrl;

  Api(String httpUrl) {
    this.httpUrl = httpUrl;
  }

  String post(String route, Map<String, ?> body) {
    return send(request(route).POST(HttpRequest.BodyPublishers.ofString(Json.write(body))));
  }

  String delete(String route) {
    return send(request(route).DELETE());
  }

  private HttpRequest.Builder request(String route) {
    return HttpRequest.newBuilder(URI.create(httpUrl + "/api/v1/" + route)).header("Content-Type", "application/json");
  }

  private String send(HttpRequest.Builder request) {
    try {
      HttpResponse<String> response = Shared.CLIENT.send(request.build(), HttpResponse.BodyHandlers.ofString());
      if (response.statusCode() != 200) {
        throw new KlammException(Json.string(response.body(), "error"));
      }
      return response.body();
    } catch (IOException e) {
      throw new KlammException("klamm does not answer at " + httpUrl, e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new KlammException("klamm has not answered yet", e);
    }
  }

  /** A class of its own, so that the client, which is slow to make, is made at the first call. */
  private static final class Shared {
    static final HttpClient CLIENT = HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).version(HttpClient.Version.HTTP_1_1).build();
  }
}
