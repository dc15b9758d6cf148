<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x0000ffff" complete_cpuset="0x0000ffff" nodeset="0x3" complete_nodeset="0x3" allowed_cpuset="0x0000ffff" allowed_nodeset="0x3" gp_index="1">
    <info name="Description" value="Invented: two sockets, eight GPUs with 18 NVLinks each to four NVSwitches, and eight NICs"/>
    <info name="NVLinkMBps" value="25000"/>
    <object type="Package" os_index="0" cpuset="0x000000ff" complete_cpuset="0x000000ff" nodeset="0x1" complete_nodeset="0x1" gp_index="2">
      <object type="NUMANode" os_index="0" cpuset="0x000000ff" complete_cpuset="0x000000ff" nodeset="0x1" complete_nodeset="0x1" gp_index="3" local_memory="1099511627776"/>
      <object type="Core" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x1" complete_nodeset="0x1" gp_index="4">
        <object type="PU" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x1" complete_nodeset="0x1" gp_index="5"/>
      </object>
      <object type="Core" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x1" complete_nodeset="0x1" gp_index="6">
        <object type="PU" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x1" complete_nodeset="0x1" gp_index="7"/>
      </object>
      <object type="Core" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x1" complete_nodeset="0x1" gp_index="8">
        <object type="PU" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x1" complete_nodeset="0x1" gp_index="9"/>
      </object>
      <object type="Core" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x1" complete_nodeset="0x1" gp_index="10">
        <object type="PU" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x1" complete_nodeset="0x1" gp_index="11"/>
      </object>
      <object type="Core" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x1" complete_nodeset="0x1" gp_index="12">
        <object type="PU" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x1" complete_nodeset="0x1" gp_index="13"/>
      </object>
      <object type="Core" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x1" complete_nodeset="0x1" gp_index="14">
        <object type="PU" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x1" complete_nodeset="0x1" gp_index="15"/>
      </object>
      <object type="Core" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x1" complete_nodeset="0x1" gp_index="16">
        <object type="PU" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x1" complete_nodeset="0x1" gp_index="17"/>
      </object>
      <object type="Core" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x1" complete_nodeset="0x1" gp_index="18">
        <object type="PU" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x1" complete_nodeset="0x1" gp_index="19"/>
      </object>
      <object type="Bridge" gp_index="20" bridge_type="0-1" depth="0" bridge_pci="0000:[10-16]">
        <object type="Bridge" gp_index="21" bridge_type="1-1" depth="1" bridge_pci="0000:[11-16]" pci_busid="0000:10:00.0" pci_type="0604 [8086:352a] [0000:0000] 00" pci_link_speed="63.015">
          <object type="Bridge" gp_index="22" bridge_type="1-1" depth="2" bridge_pci="0000:[12-16]" pci_busid="0000:11:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
            <object type="Bridge" gp_index="23" bridge_type="1-1" depth="3" bridge_pci="0000:[13-13]" pci_busid="0000:12:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="24" pci_busid="0000:13:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="63.015">
                <object type="OSDev" gp_index="25" name="nvml0" osdev_type="1">
                  <info name="GPUModel" value="Simulated SXM GPU"/>
                  <info name="NVIDIAUUID" value="GPU-9c62e83f-fd74-c998-570c-67ff66f60a8a"/>
                </object>
              </object>
            </object>
            <object type="Bridge" gp_index="26" bridge_type="1-1" depth="3" bridge_pci="0000:[14-14]" pci_busid="0000:12:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="27" pci_busid="0000:14:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="63.015">
                <object type="OSDev" gp_index="28" name="mlx5_0" osdev_type="3"/>
              </object>
            </object>
            <object type="Bridge" gp_index="29" bridge_type="1-1" depth="3" bridge_pci="0000:[15-15]" pci_busid="0000:12:02.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="30" pci_busid="0000:15:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="63.015">
                <object type="OSDev" gp_index="31" name="nvml1" osdev_type="1">
                  <info name="GPUModel" value="Simulated SXM GPU"/>
                  <info name="NVIDIAUUID" value="GPU-44107e6b-7d0b-ab52-1159-cdaa8cf34fa9"/>
                </object>
              </object>
            </object>
            <object type="Bridge" gp_index="32" bridge_type="1-1" depth="3" bridge_pci="0000:[16-16]" pci_busid="0000:12:03.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="33" pci_busid="0000:16:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="63.015">
                <object type="OSDev" gp_index="34" name="mlx5_1" osdev_type="3"/>
              </object>
            </object>
          </object>
        </object>
      </object>
      <object type="Bridge" gp_index="35" bridge_type="0-1" depth="0" bridge_pci="0000:[30-36]">
        <object type="Bridge" gp_index="36" bridge_type="1-1" depth="1" bridge_pci="0000:[31-36]" pci_busid="0000:30:00.0" pci_type="0604 [8086:352a] [0000:0000] 00" pci_link_speed="63.015">
          <object type="Bridge" gp_index="37" bridge_type="1-1" depth="2" bridge_pci="0000:[32-36]" pci_busid="0000:31:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
            <object type="Bridge" gp_index="38" bridge_type="1-1" depth="3" bridge_pci="0000:[33-33]" pci_busid="0000:32:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="39" pci_busid="0000:33:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="63.015">
                <object type="OSDev" gp_index="40" name="nvml2" osdev_type="1">
                  <info name="GPUModel" value="Simulated SXM GPU"/>
                  <info name="NVIDIAUUID" value="GPU-2748aa7c-ee95-73ac-280b-3cdb8b71ca24"/>
                </object>
              </object>
            </object>
            <object type="Bridge" gp_index="41" bridge_type="1-1" depth="3" bridge_pci="0000:[34-34]" pci_busid="0000:32:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="42" pci_busid="0000:34:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="63.015">
                <object type="OSDev" gp_index="43" name="mlx5_2" osdev_type="3"/>
              </object>
            </object>
            <object type="Bridge" gp_index="44" bridge_type="1-1" depth="3" bridge_pci="0000:[35-35]" pci_busid="0000:32:02.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="45" pci_busid="0000:35:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="63.015">
                <object type="OSDev" gp_index="46" name="nvml3" osdev_type="1">
                  <info name="GPUModel" value="Simulated SXM GPU"/>
                  <info name="NVIDIAUUID" value="GPU-a0a77aa8-4371-fea3-e66c-3740edae32f9"/>
                </object>
              </object>
            </object>
            <object type="Bridge" gp_index="47" bridge_type="1-1" depth="3" bridge_pci="0000:[36-36]" pci_busid="0000:32:03.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="48" pci_busid="0000:36:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="63.015">
                <object type="OSDev" gp_index="49" name="mlx5_3" osdev_type="3"/>
              </object>
            </object>
          </object>
        </object>
      </object>
      <object type="Bridge" gp_index="50" bridge_type="0-1" depth="0" bridge_pci="0000:[50-56]">
        <object type="Bridge" gp_index="51" bridge_type="1-1" depth="1" bridge_pci="0000:[51-56]" pci_busid="0000:50:00.0" pci_type="0604 [8086:352a] [0000:0000] 00" pci_link_speed="63.015">
          <object type="Bridge" gp_index="52" bridge_type="1-1" depth="2" bridge_pci="0000:[52-56]" pci_busid="0000:51:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
            <object type="Bridge" gp_index="53" bridge_type="1-1" depth="3" bridge_pci="0000:[53-53]" pci_busid="0000:52:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="54" subtype="NVSwitch" pci_busid="0000:53:00.0" pci_type="0680 [10de:22a3] [0000:0000] 00" pci_link_speed="1.969"/>
            </object>
            <object type="Bridge" gp_index="55" bridge_type="1-1" depth="3" bridge_pci="0000:[54-54]" pci_busid="0000:52:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="56" subtype="NVSwitch" pci_busid="0000:54:00.0" pci_type="0680 [10de:22a3] [0000:0000] 00" pci_link_speed="1.969"/>
            </object>
            <object type="Bridge" gp_index="57" bridge_type="1-1" depth="3" bridge_pci="0000:[55-55]" pci_busid="0000:52:02.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="58" subtype="NVSwitch" pci_busid="0000:55:00.0" pci_type="0680 [10de:22a3] [0000:0000] 00" pci_link_speed="1.969"/>
            </object>
            <object type="Bridge" gp_index="59" bridge_type="1-1" depth="3" bridge_pci="0000:[56-56]" pci_busid="0000:52:03.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="60" subtype="NVSwitch" pci_busid="0000:56:00.0" pci_type="0680 [10de:22a3] [0000:0000] 00" pci_link_speed="1.969"/>
            </object>
          </object>
        </object>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0x0000ff00" complete_cpuset="0x0000ff00" nodeset="0x2" complete_nodeset="0x2" gp_index="61">
      <object type="NUMANode" os_index="1" cpuset="0x0000ff00" complete_cpuset="0x0000ff00" nodeset="0x2" complete_nodeset="0x2" gp_index="62" local_memory="1099511627776"/>
      <object type="Core" os_index="8" cpuset="0x00000100" complete_cpuset="0x00000100" nodeset="0x2" complete_nodeset="0x2" gp_index="63">
        <object type="PU" os_index="8" cpuset="0x00000100" complete_cpuset="0x00000100" nodeset="0x2" complete_nodeset="0x2" gp_index="64"/>
      </object>
      <object type="Core" os_index="9" cpuset="0x00000200" complete_cpuset="0x00000200" nodeset="0x2" complete_nodeset="0x2" gp_index="65">
        <object type="PU" os_index="9" cpuset="0x00000200" complete_cpuset="0x00000200" nodeset="0x2" complete_nodeset="0x2" gp_index="66"/>
      </object>
      <object type="Core" os_index="10" cpuset="0x00000400" complete_cpuset="0x00000400" nodeset="0x2" complete_nodeset="0x2" gp_index="67">
        <object type="PU" os_index="10" cpuset="0x00000400" complete_cpuset="0x00000400" nodeset="0x2" complete_nodeset="0x2" gp_index="68"/>
      </object>
      <object type="Core" os_index="11" cpuset="0x00000800" complete_cpuset="0x00000800" nodeset="0x2" complete_nodeset="0x2" gp_index="69">
        <object type="PU" os_index="11" cpuset="0x00000800" complete_cpuset="0x00000800" nodeset="0x2" complete_nodeset="0x2" gp_index="70"/>
      </object>
      <object type="Core" os_index="12" cpuset="0x00001000" complete_cpuset="0x00001000" nodeset="0x2" complete_nodeset="0x2" gp_index="71">
        <object type="PU" os_index="12" cpuset="0x00001000" complete_cpuset="0x00001000" nodeset="0x2" complete_nodeset="0x2" gp_index="72"/>
      </object>
      <object type="Core" os_index="13" cpuset="0x00002000" complete_cpuset="0x00002000" nodeset="0x2" complete_nodeset="0x2" gp_index="73">
        <object type="PU" os_index="13" cpuset="0x00002000" complete_cpuset="0x00002000" nodeset="0x2" complete_nodeset="0x2" gp_index="74"/>
      </object>
      <object type="Core" os_index="14" cpuset="0x00004000" complete_cpuset="0x00004000" nodeset="0x2" complete_nodeset="0x2" gp_index="75">
        <object type="PU" os_index="14" cpuset="0x00004000" complete_cpuset="0x00004000" nodeset="0x2" complete_nodeset="0x2" gp_index="76"/>
      </object>
      <object type="Core" os_index="15" cpuset="0x00008000" complete_cpuset="0x00008000" nodeset="0x2" complete_nodeset="0x2" gp_index="77">
        <object type="PU" os_index="15" cpuset="0x00008000" complete_cpuset="0x00008000" nodeset="0x2" complete_nodeset="0x2" gp_index="78"/>
      </object>
      <object type="Bridge" gp_index="79" bridge_type="0-1" depth="0" bridge_pci="0000:[90-96]">
        <object type="Bridge" gp_index="80" bridge_type="1-1" depth="1" bridge_pci="0000:[91-96]" pci_busid="0000:90:00.0" pci_type="0604 [8086:352a] [0000:0000] 00" pci_link_speed="63.015">
          <object type="Bridge" gp_index="81" bridge_type="1-1" depth="2" bridge_pci="0000:[92-96]" pci_busid="0000:91:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
            <object type="Bridge" gp_index="82" bridge_type="1-1" depth="3" bridge_pci="0000:[93-93]" pci_busid="0000:92:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="83" pci_busid="0000:93:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="63.015">
                <object type="OSDev" gp_index="84" name="nvml4" osdev_type="1">
                  <info name="GPUModel" value="Simulated SXM GPU"/>
                  <info name="NVIDIAUUID" value="GPU-1c0bc8de-37c6-1c13-aa28-7d41eacba51c"/>
                </object>
              </object>
            </object>
            <object type="Bridge" gp_index="85" bridge_type="1-1" depth="3" bridge_pci="0000:[94-94]" pci_busid="0000:92:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="86" pci_busid="0000:94:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="63.015">
                <object type="OSDev" gp_index="87" name="mlx5_4" osdev_type="3"/>
              </object>
            </object>
            <object type="Bridge" gp_index="88" bridge_type="1-1" depth="3" bridge_pci="0000:[95-95]" pci_busid="0000:92:02.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="89" pci_busid="0000:95:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="63.015">
                <object type="OSDev" gp_index="90" name="nvml5" osdev_type="1">
                  <info name="GPUModel" value="Simulated SXM GPU"/>
                  <info name="NVIDIAUUID" value="GPU-da202697-5178-0055-59fc-b0e99a27fafd"/>
                </object>
              </object>
            </object>
            <object type="Bridge" gp_index="91" bridge_type="1-1" depth="3" bridge_pci="0000:[96-96]" pci_busid="0000:92:03.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="92" pci_busid="0000:96:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="63.015">
                <object type="OSDev" gp_index="93" name="mlx5_5" osdev_type="3"/>
              </object>
            </object>
          </object>
        </object>
      </object>
      <object type="Bridge" gp_index="94" bridge_type="0-1" depth="0" bridge_pci="0000:[b0-b6]">
        <object type="Bridge" gp_index="95" bridge_type="1-1" depth="1" bridge_pci="0000:[b1-b6]" pci_busid="0000:b0:00.0" pci_type="0604 [8086:352a] [0000:0000] 00" pci_link_speed="63.015">
          <object type="Bridge" gp_index="96" bridge_type="1-1" depth="2" bridge_pci="0000:[b2-b6]" pci_busid="0000:b1:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
            <object type="Bridge" gp_index="97" bridge_type="1-1" depth="3" bridge_pci="0000:[b3-b3]" pci_busid="0000:b2:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="98" pci_busid="0000:b3:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="63.015">
                <object type="OSDev" gp_index="99" name="nvml6" osdev_type="1">
                  <info name="GPUModel" value="Simulated SXM GPU"/>
                  <info name="NVIDIAUUID" value="GPU-b2f12a3d-c5e9-7014-b4a9-c5643c8b7b02"/>
                </object>
              </object>
            </object>
            <object type="Bridge" gp_index="100" bridge_type="1-1" depth="3" bridge_pci="0000:[b4-b4]" pci_busid="0000:b2:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="101" pci_busid="0000:b4:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="63.015">
                <object type="OSDev" gp_index="102" name="mlx5_6" osdev_type="3"/>
              </object>
            </object>
            <object type="Bridge" gp_index="103" bridge_type="1-1" depth="3" bridge_pci="0000:[b5-b5]" pci_busid="0000:b2:02.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="104" pci_busid="0000:b5:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="63.015">
                <object type="OSDev" gp_index="105" name="nvml7" osdev_type="1">
                  <info name="GPUModel" value="Simulated SXM GPU"/>
                  <info name="NVIDIAUUID" value="GPU-a714327e-413a-638f-dc74-5e1011b5a95b"/>
                </object>
              </object>
            </object>
            <object type="Bridge" gp_index="106" bridge_type="1-1" depth="3" bridge_pci="0000:[b6-b6]" pci_busid="0000:b2:03.0" pci_type="0604 [1000:c030] [0000:0000] 00" pci_link_speed="63.015">
              <object type="PCIDev" gp_index="107" pci_busid="0000:b6:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="63.015">
                <object type="OSDev" gp_index="108" name="mlx5_7" osdev_type="3"/>
              </object>
            </object>
          </object>
        </object>
      </object>
    </object>
  </object>
  <distances2hetero nbobjs="12" kind="25" name="NVLinkBandwidth">
    <indexes length="113">OSDev:25 OSDev:31 OSDev:40 OSDev:46 OSDev:84 OSDev:90 OSDev:99 OSDev:105 PCIDev:54 PCIDev:56 PCIDev:58 PCIDev:60 </indexes>
    <u64values length="44">0 0 0 0 0 0 0 0 100000 125000 125000 100000 </u64values>
    <u64values length="44">0 0 0 0 0 0 0 0 100000 125000 125000 100000 </u64values>
    <u64values length="44">0 0 0 0 0 0 0 0 100000 125000 125000 100000 </u64values>
    <u64values length="44">0 0 0 0 0 0 0 0 100000 125000 125000 100000 </u64values>
    <u64values length="44">0 0 0 0 0 0 0 0 100000 125000 125000 100000 </u64values>
    <u64values length="44">0 0 0 0 0 0 0 0 100000 125000 125000 100000 </u64values>
    <u64values length="44">0 0 0 0 0 0 0 0 100000 125000 125000 100000 </u64values>
    <u64values length="44">0 0 0 0 0 0 0 0 100000 125000 125000 100000 </u64values>
    <u64values length="64">100000 100000 100000 100000 100000 100000 100000 100000 0 0 0 0 </u64values>
    <u64values length="64">125000 125000 125000 125000 125000 125000 125000 125000 0 0 0 0 </u64values>
    <u64values length="64">125000 125000 125000 125000 125000 125000 125000 125000 0 0 0 0 </u64values>
    <u64values length="64">100000 100000 100000 100000 100000 100000 100000 100000 0 0 0 0 </u64values>
  </distances2hetero>
</topology>
