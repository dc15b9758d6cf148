<?xml version="1.0" encoding="UTF-8"?>
<!-- A comment, in which <system version="1"> is no root. -->
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" cpuset="0x3">
    <object type="NUMANode" os_index="0" cpuset="0x3"/>
    <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[40-45]">
      <object type="Bridge" bridge_type="1-1" pci_busid="0000:40:00.0" pci_link_speed="15.753846">
        <object type="Bridge" bridge_type="1-1" pci_busid="0000:41:00.0" pci_link_speed="15.753846">
          <object type="Bridge" bridge_type="1-1" pci_busid="0000:42:01.0" pci_link_speed="15.753846">
            <object type="PCIDev" pci_busid="0000:43:00.0" pci_type="0200 [1d0f:efa1] [0000:0000] a1" pci_link_speed="15.753846">
              <object type="OSDev" name="rdmap67s0" osdev_type="3"/>
            </object>
          </object>
          <object type="Bridge" bridge_type="1-1" pci_busid="0000:42:01.1" pci_link_speed="15.753846">
            <object type="PCIDev" pci_busid="0000:44:00.0" pci_type="0302 [10de:2330] [0000:0000] a1" pci_link_speed="15.753846">
              <object type="OSDev" name="opencl0d0" osdev_type="5">
                <info name="GPUModel" value="NVIDIA H100"/>
              </object>
            </object>
          </object>
          <object type="Bridge" bridge_type="1-1" pci_busid="0000:42:01.2" pci_link_speed="15.753846">
            <object type="PCIDev" pci_busid="0000:45:00.0" pci_type="0200 [1d0f:ec20] [0000:0000] a1" pci_link_speed="15.753846">
              <object type="OSDev" name="enp69s0" osdev_type="2"/>
            </object>
          </object>
        </object>
      </object>
      <object type="PCIDev" pci_busid="0000:40:03.0" pci_type="0300 [1d0f:1111] [0000:0000] a1" pci_link_speed="15.753846"/>
    </object>
  </object>
</topology>
