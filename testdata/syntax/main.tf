terraform {
  required_providers {
    aws = { source = "hashicorp/aws", configuration_aliases = [aws.west] }
  }
  backend "local" {
    path = "$${not a template}"
  }
}

variable "ports" {
  type    = list(object({ from = optional(number, 80) }))
  default = ["$${not a template}"]
  validation {
    condition = length(var.ports) > 0
  }
}

locals {
  lifecycle = { "${var.key}" = 1.0, "//" = "a key" }
}

resource "aws_instance" "web" {
  provider   = aws.west
  depends_on = [module.network, aws_eip.nat["a"]]
  tags       = { Name = "web-${count.index}" }
  network {
    dynamic "rule" {
      for_each = var.ports
      iterator = port
      content {
        from = port.value
      }
    }
  }
  lifecycle {
    ignore_changes       = [tags["Name"]]
    replace_triggered_by = [aws_eip.nat[count.index].id]
    precondition {
      condition = true
    }
  }
  provisioner "local-exec" {
    when = destroy
    connection {
      host = self.public_ip
    }
  }
  provisioner "file" {}
}

module "network" {
  source    = "./network"
  providers = { aws = aws.west, aws.peer = aws }
  from      = "not an address"
}

check "health" {
  data "http" "site" {
    depends_on = [aws_instance.web]
  }
  assert {
    condition = data.http.site.status_code == 200
  }
}

moved {
  from = aws_instance.old["$${x}"]
  to   = aws_instance.web[0]
}

import {
  to       = aws_eip.nat[each.key]
  id       = each.value
  provider = aws.west
}

removed {
  from = module.old
  lifecycle {
    destroy = false
  }
}
