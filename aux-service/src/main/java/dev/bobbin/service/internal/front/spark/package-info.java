/** Spark's external shuffle protocol, as a second port of the service's one server. */
@NullMarked
package dev.bobbin.service.internal.front.spark;

import org.jspecify.annotations.NullMarked;
